# The run store and the upload client, as part of the library. libcurl is loaded at run time.
option(JM_TRACKING "Build the run store, which needs SQLite" ON)

if(JM_TRACKING)
  # Linked statically, as Jansson is. The version script keeps its symbols out of libjoulemark.so's exports.
  find_library(SQLITE NAMES libsqlite3.a sqlite3)
  find_path(SQLITE_HEADERS sqlite3.h)
  if(NOT SQLITE OR NOT SQLITE_HEADERS)
    message(FATAL_ERROR "SQLite is missing: install libsqlite3-dev, or build with -DJM_TRACKING=OFF")
  endif()
  file(GLOB tracking_sources CONFIGURE_DEPENDS src/tracking/*.c)
  list(FILTER tracking_sources EXCLUDE REGEX "/absent\\.c$")
  target_sources(joulemark_objects PRIVATE ${tracking_sources})
  target_include_directories(joulemark_objects SYSTEM PUBLIC ${SQLITE_HEADERS})
  target_link_libraries(joulemark_objects PUBLIC ${SQLITE} Threads::Threads ${CMAKE_DL_LIBS} m)
  set(sqlite_link_flag -lsqlite3) # for users of libjoulemark.a
else()
  target_sources(joulemark_objects PRIVATE ${PROJECT_SOURCE_DIR}/src/tracking/absent.c)
  file(GLOB store_commands src/cli/runs*.c src/cli/login.c)
  set_source_files_properties(${store_commands} PROPERTIES HEADER_FILE_ONLY ON)
endif()
