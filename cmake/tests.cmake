# Each tests/unit/test_*.c is a cmocka program.
file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/test_*.c)
file(GLOB test_support CONFIGURE_DEPENDS tests/support/*.c)
add_library(test_support STATIC ${test_support})
target_include_directories(test_support PUBLIC tests)
target_link_libraries(test_support PUBLIC command_parts jm_sim)
target_compile_definitions(test_support PUBLIC
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}"
  SHARED_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support cmocka)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/sim)
endforeach()
