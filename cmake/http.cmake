# What the agent and the tracking server share. Without libevent neither is built, and the rest still is.
find_path(EVENT_INCLUDE_DIR event2/http.h)
find_library(EVENT_EXTRA NAMES libevent_extra.a event_extra)
find_library(EVENT_CORE NAMES libevent_core.a event_core)
if(NOT EVENT_INCLUDE_DIR OR NOT EVENT_EXTRA OR NOT EVENT_CORE)
  message(WARNING "libevent is missing, so the agent and the server are left out: install libevent-dev")
  return()
endif()

file(GLOB http_sources CONFIGURE_DEPENDS src/http/*.c)
add_library(http_parts STATIC ${http_sources})
target_include_directories(http_parts SYSTEM PUBLIC ${EVENT_INCLUDE_DIR})
target_link_libraries(http_parts PUBLIC command_parts ${EVENT_EXTRA} ${EVENT_CORE})
