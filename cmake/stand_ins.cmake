# The stand-in for AMD SMI, in sim/amd/. The one in sim/amd-basic/ has only the symbols that every release has.
foreach(folder amd amd-basic)
  add_library(jm_sim_${folder} SHARED tests/sim/amd/amd_smi.c)
  set_target_properties(jm_sim_${folder} PROPERTIES
    OUTPUT_NAME amd_smi LIBRARY_OUTPUT_DIRECTORY ${simulator_dir}/${folder})
endforeach()
target_compile_definitions(jm_sim_amd-basic PRIVATE BASIC)
