add_subdirectory(names)
add_subdirectory(source)
add_subdirectory(build)
add_subdirectory(tracecompass)
add_subdirectory(render/html)

# Everything that is derived from a timeline, and every rendering of it but HTML.
add_library(ckscope_report STATIC
  compare.c
  cost_model.c
  factors.c
  figures.c
  fit.c
  ranks.c
  report.c
  series.c
  words.c
  findings/boost.c
  findings/findings.c
  findings/host.c
  findings/outcome.c
  findings/ranks.c
  findings/speed.c
  findings/trace.c
  render/csv.c
  render/json.c
  render/json_compare.c
  render/json_model.c
  render/json_operation.c
  render/output.c
  render/perfetto.c
  render/screen.c
  render/text.c
  render/text_compare.c
  render/text_details.c
  render/text_model.c
  render/text_plot.c
  render/text_ranks.c
  render/text_summary.c
)
target_link_libraries(ckscope_report PUBLIC ckscope_timeline ckscope_names PkgConfig::JANSSON m)
