blastwall_library(http blastwall_reports blastwall_service blastwall_net)
blastwall_embed(blastwall_http openapi.json)

# The rows of dashboard.cpp's table. No two files may have the same stem.
file(GLOB page_files CONFIGURE_DEPENDS dashboard/*.html dashboard/*.css dashboard/*.js dashboard/*.svg)
set(rows "")
foreach(file ${page_files})
  blastwall_embed(blastwall_http ${file})
  get_filename_component(name ${file} NAME)
  get_filename_component(stem ${file} NAME_WE)
  string(APPEND rows "{\"${name}\",\n#include \"${stem}.inc\"\n},\n")
endforeach()
file(CONFIGURE OUTPUT embedded/dashboard_files.inc CONTENT "@rows@" @ONLY)
