file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c src/report/*.c)
add_executable(joulemark ${command_sources})
target_link_libraries(joulemark PRIVATE joulemark_static)
