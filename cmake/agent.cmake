# joulemark-agent. Job identity and RAPL are Linux's.
if(NOT TARGET http_parts OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

file(GLOB agent_sources CONFIGURE_DEPENDS src/agent/*.c)
add_executable(joulemark-agent ${agent_sources})
target_link_libraries(joulemark-agent PRIVATE http_parts)
install(TARGETS joulemark-agent DESTINATION libexec/joulemark)
install(FILES deploy/systemd/joulemark-agent.service DESTINATION share/joulemark/systemd)
