# The stand-in NVIDIA driver and its commands, all in sim/. Link jm_sim and include "sim/sim.h" to drive it.
file(GLOB simulator_sources CONFIGURE_DEPENDS tests/sim/*.c)
set(simulator_dir ${PROJECT_BINARY_DIR}/sim)

function(add_simulator_objects name)
  add_library(${name} OBJECT ${simulator_sources} src/platform/clock.c)
  target_include_directories(${name} PUBLIC src tests/sim)
  target_link_libraries(${name} PUBLIC Threads::Threads m)
endfunction()

# nodelete: a hung call outlives dlclose. symbolic: one stand-in must not call into another.
function(add_stand_in name objects symbols folder)
  add_library(${name} SHARED)
  target_link_libraries(${name} PRIVATE ${objects})
  set(map ${PROJECT_SOURCE_DIR}/tests/sim/${symbols}.map)
  target_link_options(${name} PRIVATE LINKER:--version-script=${map} LINKER:-z,nodelete LINKER:-Bsymbolic)
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME nvidia-ml SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${folder} LINK_DEPENDS ${map})
endfunction()

add_simulator_objects(jm_sim_objects)
add_stand_in(jm_sim jm_sim_objects full ${simulator_dir})
add_stand_in(jm_sim_basic jm_sim_objects basic ${simulator_dir}/basic)
foreach(driver early535 lists_v2 lists_v1)
  add_stand_in(jm_sim_${driver} jm_sim_objects ${driver} ${simulator_dir}/${driver})
endforeach()
target_include_directories(jm_sim INTERFACE tests)

# Python cannot load a sanitized library, and drives the machine through this copy.
if(JM_SANITIZE)
  add_simulator_objects(jm_sim_plain_objects)
  target_compile_options(jm_sim_plain_objects PRIVATE -fno-sanitize=all)
  add_stand_in(jm_sim_plain jm_sim_plain_objects full ${simulator_dir}/plain)
  target_link_options(jm_sim_plain PRIVATE -fno-sanitize=all)
endif()

foreach(tool simload simpoll simrapl)
  add_executable(${tool} tests/sim/tools/${tool}.c)
  target_link_libraries(${tool} PRIVATE jm_sim_objects)
  set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${simulator_dir})
endforeach()
