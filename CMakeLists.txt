cmake_minimum_required(VERSION 3.16)
file(STRINGS include/joulemark.h version_line REGEX "define JOULEMARK_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(joulemark VERSION ${version} LANGUAGES C)

option(JM_TESTS "Build the simulator, tests and benchmarks" OFF)
option(JM_WERROR "Treat warnings as errors" OFF)
set(JM_SANITIZE "" CACHE STRING "A value for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
if(JM_WERROR)
  add_compile_options(-Werror)
endif()
if(JM_SANITIZE)
  add_compile_options(-fsanitize=${JM_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${JM_SANITIZE})
endif()

# Linked statically, so that one copied file measures on a cluster node.
find_library(JANSSON NAMES libjansson.a jansson)
if(NOT JANSSON)
  message(FATAL_ERROR "Jansson is missing: install libjansson-dev, or jansson from Homebrew or MSYS2")
endif()
find_path(JANSSON_INCLUDE_DIR jansson.h)

if(APPLE OR WIN32)
  include(cmake/port.cmake)
  return()
endif()

find_package(Threads REQUIRED)
file(GLOB library_sources CONFIGURE_DEPENDS
  src/base/*.c src/platform/*.c src/platform/linux/*.c
  src/meters/*.c src/meters/linux/*.c src/stats/*.c src/timeline/*.c src/session/*.c
  src/compare/*.c src/profile/*.c)
add_library(joulemark_objects OBJECT ${library_sources})
target_include_directories(joulemark_objects PUBLIC include src ${JANSSON_INCLUDE_DIR})
target_link_libraries(joulemark_objects PUBLIC ${JANSSON} Threads::Threads ${CMAKE_DL_LIBS} m)

add_library(joulemark_static STATIC)
target_link_libraries(joulemark_static PUBLIC joulemark_objects)
set_target_properties(joulemark_static PROPERTIES OUTPUT_NAME joulemark)

add_library(joulemark_shared SHARED cmake/jansson_shim.c)
target_link_libraries(joulemark_shared PRIVATE joulemark_objects)
target_include_directories(joulemark_shared PUBLIC include)
# nodelete: a thread that hangs in the driver outlives its session, and needs its code.
target_link_options(joulemark_shared PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/joulemark.map LINKER:-z,nodelete LINKER:--wrap=stdin)
set_target_properties(joulemark_shared PROPERTIES OUTPUT_NAME joulemark SOVERSION 0
  LINK_DEPENDS ${PROJECT_SOURCE_DIR}/src/joulemark.map)

include(cmake/tracking.cmake OPTIONAL)
include(cmake/command.cmake)
include(cmake/python.cmake)
include(cmake/install.cmake)
include(cmake/http.cmake OPTIONAL)
include(cmake/agent.cmake OPTIONAL)
include(cmake/paper.cmake OPTIONAL)
include(cmake/server.cmake OPTIONAL)
include(cmake/manual.cmake OPTIONAL)
if(JM_TESTS)
  enable_testing()
  include(cmake/simulator.cmake)
  include(cmake/tests.cmake)
  include(cmake/virtual.cmake)
  include(cmake/cuda_stand_in.cmake)
  include(cmake/agent_tests.cmake OPTIONAL)
  include(cmake/jobs_tests.cmake OPTIONAL)
  include(cmake/stand_ins.cmake OPTIONAL)
endif()
