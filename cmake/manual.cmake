# The man page and the shells' completions. A program makes them, so a cross-build has none.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

file(GLOB manual_sources CONFIGURE_DEPENDS src/manual/*.c)
add_executable(joulemark-manual ${manual_sources})
target_link_libraries(joulemark-manual PRIVATE command_objects)
set_target_properties(joulemark-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY manual)

set(manual_formats man bash zsh fish)
set(manual_files man/man1/joulemark.1 bash-completion/completions/joulemark zsh/site-functions/_joulemark
  fish/vendor_completions.d/joulemark.fish)
set(manual_outputs "")
foreach(file ${manual_files})
  list(POP_FRONT manual_formats format)
  get_filename_component(folder ${file} DIRECTORY)
  set(output ${PROJECT_BINARY_DIR}/share/${file})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder})
  add_custom_command(OUTPUT ${output} COMMAND joulemark-manual ${format} ${output} DEPENDS joulemark-manual VERBATIM)
  install(FILES ${output} DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/${folder})
  list(APPEND manual_outputs ${output})
endforeach()
add_custom_target(manual ALL DEPENDS ${manual_outputs})
