file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c src/report/*.c src/steps/*.c src/wrap/*.c
  src/controls/*.c src/wall/*.c)
add_executable(joulemark ${command_sources})
target_link_libraries(joulemark PRIVATE joulemark_static)
