# cmake -DFOLDER=web -DOUTPUT=assets.c -P embed.cmake: a folder's files as the list of src/server/assets.h.
file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*.html ${FOLDER}/*.css ${FOLDER}/*.js ${FOLDER}/*.svg)
set(source "#include \"server/assets.h\"\n\nconst struct asset server_assets[] = {\n")
foreach(name IN LISTS names)
  file(READ ${FOLDER}/${name} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND source "    {\"${name}\", (const unsigned char[]){${bytes}0}},\n")
endforeach()
file(WRITE ${OUTPUT} "${source}    {0}};\n")
