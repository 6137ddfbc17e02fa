# The load and the yardstick of bench/bench_agent.py.
if(NOT TARGET joulemark-agent)
  return()
endif()

add_executable(http_marker tests/agent/marker.c)
add_executable(http_constant tests/agent/constant.c)
target_link_libraries(http_constant PRIVATE ${EVENT_EXTRA} ${EVENT_CORE})
target_include_directories(http_constant SYSTEM PRIVATE ${EVENT_INCLUDE_DIR})
set_target_properties(http_marker http_constant PROPERTIES RUNTIME_OUTPUT_DIRECTORY sim)

add_executable(test_result_text tests/agent/test_result_text.c src/agent/result_text.c)
target_link_libraries(test_result_text PRIVATE joulemark_static cmocka)
set_target_properties(test_result_text PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
add_test(NAME test_result_text COMMAND test_result_text)
