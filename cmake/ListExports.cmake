# A script: writes the functions that HEADERS declare to OUTPUT, a .def file or a version script.

set(names)
foreach(header IN LISTS HEADERS)
  file(READ ${header} text)
  # A declaration starts its line, which nothing in a comment, a struct or a body does.
  string(REGEX MATCHALL "\n([A-Za-z][^\n(;=]*[ *])?tw_[a-z0-9_]+\\(" declarations "${text}")
  list(FILTER declarations EXCLUDE REGEX "^\ntypedef")
  list(TRANSFORM declarations REPLACE "^.*[\n *](tw_[a-z0-9_]+)\\($" "\\1")
  list(APPEND names ${declarations})
endforeach()

if(OUTPUT MATCHES "\\.def$")
  list(JOIN names "\n" lines)
  file(WRITE ${OUTPUT} "EXPORTS\n${lines}\n")
else()
  list(JOIN names ";\n" lines)
  file(WRITE ${OUTPUT} "{\nglobal:\n${lines};\nlocal: *;\n};\n")
endif()
