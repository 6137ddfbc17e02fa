# joulemark-server: serve, keys and report. Without its libraries, the rest still builds.
find_library(SODIUM sodium)
if(NOT SODIUM OR NOT TARGET http_parts OR NOT JM_TRACKING)
  message(WARNING "joulemark serve, keys and report are left out: they need libsodium, libevent and SQLite")
  return()
endif()

file(GLOB server_sources CONFIGURE_DEPENDS src/server/*.c)
file(GLOB web_files CONFIGURE_DEPENDS web/*)
add_custom_command(OUTPUT web_assets.c DEPENDS ${web_files} cmake/embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/web -DOUTPUT=web_assets.c
    -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
add_executable(joulemark-server ${server_sources} web_assets.c)
target_link_libraries(joulemark-server PRIVATE http_parts ${SODIUM})
if(TARGET paper)
  target_link_libraries(joulemark-server PRIVATE paper)
  target_compile_definitions(joulemark-server PRIVATE JM_HAS_PAPER)
endif()
install(TARGETS joulemark-server DESTINATION libexec/joulemark)
