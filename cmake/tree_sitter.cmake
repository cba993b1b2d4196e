# Builds the library blastwall_tree_sitter: the runtime and three grammars. They come from npm because the
# distributions' runtime is too old for these grammars.
enable_language(C)

set(BLASTWALL_NPM_CACHE "${PROJECT_SOURCE_DIR}/.cache/npm" CACHE PATH
    "Where npm tarballs are kept. With all of them there, the build needs neither npm nor a network.")

function(blastwall_fetch_npm_tarball package tarball sha512)
  find_program(BLASTWALL_NPM npm)
  if(NOT BLASTWALL_NPM)
    message(FATAL_ERROR "Can't fetch ${package}: npm is not installed. Install it, or put the package's tarball at "
                        "${tarball}.")
  endif()
  # Only a whole, checked file reaches the cache, which other build folders may be reading.
  set(staging "${CMAKE_CURRENT_BINARY_DIR}/npm/download")
  file(MAKE_DIRECTORY "${staging}" "${BLASTWALL_NPM_CACHE}")
  message(STATUS "Fetching ${package}")
  execute_process(COMMAND "${BLASTWALL_NPM}" pack --ignore-scripts --loglevel=error "${package}"
                  WORKING_DIRECTORY "${staging}" RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE complaint)
  cmake_path(GET tarball FILENAME name)
  if(NOT status EQUAL 0 OR NOT EXISTS "${staging}/${name}")
    message(FATAL_ERROR "`npm pack ${package}` failed (${status}). Check the network and npm's registry, or put the "
                        "package's tarball at ${tarball}.\n${complaint}")
  endif()
  blastwall_check_hash("${staging}/${name}" ${sha512})
  string(RANDOM suffix)
  file(COPY_FILE "${staging}/${name}" "${tarball}.${suffix}")
  file(RENAME "${tarball}.${suffix}" "${tarball}")
  file(REMOVE_RECURSE "${staging}")
endfunction()

function(blastwall_check_hash path expected)
  file(SHA512 "${path}" actual)
  if(NOT actual STREQUAL expected)
    message(FATAL_ERROR "${path} has the SHA-512\n  ${actual}\nbut should have\n  ${expected}\n"
                        "Delete it and configure again. If that doesn't help, don't trust npm's registry.")
  endif()
endfunction()

# Unpacks the folders after `sha512` from a package, and sets `result` to its root. None of its scripts is run.
function(blastwall_npm_package result name version sha512)
  set(tarball "${BLASTWALL_NPM_CACHE}/${name}-${version}.tgz")
  set(root "${CMAKE_CURRENT_BINARY_DIR}/npm/${name}-${version}")
  if(NOT EXISTS "${root}/${sha512}")
    if(EXISTS "${tarball}")
      blastwall_check_hash("${tarball}" ${sha512})
    else()
      blastwall_fetch_npm_tarball("${name}@${version}" "${tarball}" ${sha512})
    endif()
    list(TRANSFORM ARGN PREPEND "package/" OUTPUT_VARIABLE folders)
    file(ARCHIVE_EXTRACT INPUT "${tarball}" DESTINATION "${root}" PATTERNS ${folders})
    file(TOUCH "${root}/${sha512}")
  endif()
  set(${result} "${root}/package" PARENT_SCOPE)
endfunction()

function(blastwall_add_tree_sitter)
  blastwall_npm_package(runtime tree-sitter 0.25.1
    9ab70476462d1dfacad40e9fb373ba171901a344228395d45ea1e1c54390bb46e63e8d34405e17692c7879da5acdd1f0c674828e518a1a022a59d68de1dbd32c
    vendor/tree-sitter/lib)
  blastwall_npm_package(python tree-sitter-python 0.25.0
    782989c7acd06b7e46c5a0ad403fb05c73a162a07110bf9ba7bd56fecddf70332ed3a32bb739155d1e37edd46b0ab6eb0dbc8bb940c9a4083272cee772780b5f
    src)
  blastwall_npm_package(javascript tree-sitter-javascript 0.25.0
    d5f09b9b302c919931719ccde35b056766ebda2a9360fded2a5b356ff1ca18d3d05153a9b14c69986c5d37fc0ca809378d866760147575dff2ff46af31e53b77
    src)
  blastwall_npm_package(typescript tree-sitter-typescript 0.23.2
    7b4e095142b14d3e77ff1dd4ab5cc82f8e43a182957c71f8099ab081984f839a9844e9799d08d5fbce6bb85cc5199c6ef9078555b4533c3467a8bf546d4e1578
    common tsx/src typescript/src)
  set(runtime "${runtime}/vendor/tree-sitter/lib")

  add_library(blastwall_tree_sitter STATIC "${runtime}/src/lib.c")
  target_include_directories(blastwall_tree_sitter SYSTEM PUBLIC "${runtime}/include")
  set_source_files_properties("${runtime}/src/lib.c" PROPERTIES INCLUDE_DIRECTORIES "${runtime}/src")
  foreach(grammar "${python}" "${javascript}" "${typescript}/typescript" "${typescript}/tsx")
    set(sources "${grammar}/src/parser.c" "${grammar}/src/scanner.c")
    target_sources(blastwall_tree_sitter PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES INCLUDE_DIRECTORIES "${grammar}/src")
  endforeach()
  set_target_properties(blastwall_tree_sitter PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
  target_compile_definitions(blastwall_tree_sitter PRIVATE _DEFAULT_SOURCE TREE_SITTER_HIDE_SYMBOLS)
  # Optimised in every build type: the deadline is the same in all of them.
  target_compile_options(blastwall_tree_sitter PRIVATE -w -O2)
endfunction()

blastwall_add_tree_sitter()
