# The load and the yardstick of bench/bench_agent.py.
if(NOT TARGET joulemark-agent)
  return()
endif()

add_executable(http_marker tests/agent/marker.c)
add_executable(http_constant tests/agent/constant.c)
target_link_libraries(http_constant PRIVATE ${EVENT_EXTRA} ${EVENT_CORE})
target_include_directories(http_constant SYSTEM PRIVATE ${EVENT_INCLUDE_DIR})
set_target_properties(http_marker http_constant PROPERTIES RUNTIME_OUTPUT_DIRECTORY sim)
