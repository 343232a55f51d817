# Writes OUTPUT: viewer.html with its style, PROGRAM and SCRIPTS in it. They become one module.
file(READ ${PROGRAM} script)
string(REPLACE "export default " "const start = " script "${script}")
foreach(file IN LISTS SCRIPTS)
  file(READ ${file} text)
  string(REGEX REPLACE "\nimport [^\n]*" "" text "${text}")
  string(APPEND script "\n${text}")
endforeach()

file(READ viewer.css style)
file(READ viewer.html page)
string(REPLACE "/* viewer.css */" "${style}" page "${page}")
string(REPLACE "/* viewer.js */" "${script}" page "${page}")
file(WRITE ${OUTPUT} "${page}")
