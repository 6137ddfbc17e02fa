# The PDF and Markdown reports, as a library for joulemark-server. Without what they need, the rest still builds.
if(NOT JM_TRACKING OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

find_library(HPDF hpdf)
find_library(FRIBIDI fribidi)
find_path(HPDF_HEADERS hpdf.h)
find_path(FRIBIDI_HEADERS fribidi.h PATH_SUFFIXES fribidi)
# These two are loaded at run time, if the machine has them.
find_path(FONTCONFIG_HEADERS fontconfig/fontconfig.h)
find_path(FREETYPE_HEADERS ft2build.h PATH_SUFFIXES freetype2)
set(font_folders fonts share/fonts/truetype/dejavu share/fonts/dejavu-sans-fonts share/fonts/dejavu share/fonts/TTF)
find_file(REGULAR_FONT DejaVuSans.ttf PATHS ${CMAKE_PREFIX_PATH} /usr PATH_SUFFIXES ${font_folders})
find_file(BOLD_FONT DejaVuSans-Bold.ttf PATHS ${CMAKE_PREFIX_PATH} /usr PATH_SUFFIXES ${font_folders})
foreach(needed HPDF HPDF_HEADERS FRIBIDI FRIBIDI_HEADERS FONTCONFIG_HEADERS FREETYPE_HEADERS REGULAR_FONT BOLD_FONT)
  if(NOT ${needed})
    message(WARNING "Reports are left out, for want of ${needed}: install libhpdf-dev, libfribidi-dev, "
      "libfontconfig-dev and fonts-dejavu-core")
    return()
  endif()
endforeach()

file(GLOB paper_sources CONFIGURE_DEPENDS src/paper/*.c)
add_library(paper STATIC ${paper_sources})
target_include_directories(paper SYSTEM PRIVATE
  ${HPDF_HEADERS} ${FRIBIDI_HEADERS} ${FONTCONFIG_HEADERS} ${FREETYPE_HEADERS})
target_link_libraries(paper PUBLIC command_parts PRIVATE ${HPDF} ${FRIBIDI})
set_source_files_properties(src/paper/fonts.c PROPERTIES OBJECT_DEPENDS "${REGULAR_FONT};${BOLD_FONT}"
  COMPILE_DEFINITIONS "PAPER_REGULAR_FONT=\"${REGULAR_FONT}\";PAPER_BOLD_FONT=\"${BOLD_FONT}\"")
