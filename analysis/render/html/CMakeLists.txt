include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

# Every page carries D3 and its licence. Both come from the system: Debian's node-d3.
find_file(CKSCOPE_D3 d3.min.js PATHS /usr/share/nodejs/d3/dist /usr/lib/nodejs/d3/dist
          DOC "D3 5, as one script")
find_file(CKSCOPE_D3_LICENCE NAMES copyright LICENSE NO_DEFAULT_PATH
          PATHS /usr/share/doc/node-d3 DOC "D3's licence")
if(NOT CKSCOPE_D3 OR NOT CKSCOPE_D3_LICENCE)
  message(FATAL_ERROR "D3 5 was not found: install node-d3, or name its d3.min.js with "
                      "-DCKSCOPE_D3=FILE and its licence with -DCKSCOPE_D3_LICENCE=FILE")
endif()

add_library(ckscope_html STATIC
  calls.c cards.c detail.c findings.c heading.c history.c html.c lanes.c models.c ranks.c
  slowest.c spans.c throughput.c zones.c)
target_link_libraries(ckscope_html PUBLIC ckscope_report ckscope_names PkgConfig::GLIB)

ckscope_embed(ckscope_html html_d3 ${CKSCOPE_D3})
ckscope_embed(ckscope_html html_d3_licence ${CKSCOPE_D3_LICENCE})
ckscope_embed(ckscope_html html_page page.html)
ckscope_embed(ckscope_html html_style page.css charts.css narrow.css)
# The scripts become one module, in this order: each uses only those before it.
ckscope_embed(ckscope_html html_script
  js/format.js js/dates.js js/dom.js
  js/tracks.js js/spans.js js/axis.js js/throughput.js js/details.js js/timeline.js js/controls.js
  js/back.js
  js/heading.js js/findings.js js/cards.js js/slowest.js js/plot.js js/models.js js/history.js
  js/print.js js/main.js)
