# An importable package in <build>/python: the modules, and beside them the library that they load.
set(python_source ${PROJECT_SOURCE_DIR}/python/joulemark)
set(python_package ${PROJECT_BINARY_DIR}/python/joulemark)
file(GLOB python_files CONFIGURE_DEPENDS ${python_source}/*.py ${python_source}/py.typed)

# Made afresh, so that a deleted module goes, and a running program keeps the library that it has mapped.
add_custom_command(OUTPUT ${python_package}/libjoulemark.so
  COMMAND ${CMAKE_COMMAND} -E remove_directory ${python_package}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${python_package}
  COMMAND ${CMAKE_COMMAND} -E copy ${python_files} ${python_package}
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:joulemark_shared> ${python_package}/libjoulemark.so
  DEPENDS joulemark_shared ${python_files}
  COMMENT "Assembling the Python package"
  VERBATIM)
add_custom_target(python_package ALL DEPENDS ${python_package}/libjoulemark.so)
