# A stand-in libcuda.so.1 whose kernels load the simulated cards. Its own folder lets tests go without it.
add_library(sim_cuda SHARED tests/sim/cuda/cuda.c)
target_include_directories(sim_cuda PRIVATE src tests/sim)
target_link_libraries(sim_cuda PRIVATE jm_sim)
set_target_properties(sim_cuda PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim/cuda)
