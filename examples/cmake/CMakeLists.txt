# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(solve LANGUAGES CXX)

find_package(joulemark 0.1 REQUIRED)

add_executable(solve solve.cpp)
target_compile_features(solve PRIVATE cxx_std_11)
target_link_libraries(solve PRIVATE joulemark::joulemark)

if(TARGET joulemark::static)
  add_executable(solve_static solve.cpp)
  target_compile_features(solve_static PRIVATE cxx_std_11)
  target_link_libraries(solve_static PRIVATE joulemark::static)
endif()
