# All of the command but its main(), which the helper programs and the unit tests share.
file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c src/report/*.c src/steps/*.c src/wrap/*.c
  src/controls/*.c src/wall/*.c src/cluster/*.c src/jobs/*.c src/probe/*.c)
list(FILTER command_sources EXCLUDE REGEX "/src/cli/main\\.c$")
if(NOT JM_TRACKING)
  set_source_files_properties(src/cli/commands.c PROPERTIES COMPILE_DEFINITIONS JM_WITHOUT_TRACKING)
endif()
add_library(command_objects OBJECT ${command_sources})
target_link_libraries(command_objects PUBLIC joulemark_static)
add_library(command_parts STATIC $<TARGET_OBJECTS:command_objects>)
target_link_libraries(command_parts PUBLIC joulemark_static)

add_executable(joulemark src/cli/main.c)
target_link_libraries(joulemark PRIVATE command_objects)
