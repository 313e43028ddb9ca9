pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

# A Criterion program of the C files in one folder, which is relative to the CMakeLists.txt that calls this.
function(tensortune_test name folder)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.c")
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE PkgConfig::CRITERION tt_test_fixture ${ARGN})
  target_compile_definitions(test_${name} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")
  # Criterion's macros take longer to optimise under a sanitizer than the tests' own lines take to run.
  if(TENSORTUNE_SANITIZE)
    set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS -O0)
  endif()
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

# Helpers that several test programs share.
tensortune_library(tt_test_fixture FOLDERS support/fixture LINK tt_base)
tensortune_library(tt_test_jit FOLDERS support/jit LINK tt_llvm)
tensortune_library(tt_test_shell FOLDERS support/shell LINK tt_base PkgConfig::JANSSON)

tensortune_test(base base tt_base)
tensortune_test(ops ops tt_ops)
tensortune_test(reference ops/reference tt_reference)
tensortune_test(lower lower tt_lower)
tensortune_test(space space tt_space)
tensortune_test(ir codegen/ir tt_test_jit)
tensortune_test(math codegen/math tt_math tt_test_jit)
tensortune_test(codegen codegen tt_codegen tt_measure)
tensortune_test(property property tt_codegen tt_measure)
tensortune_test(runtime runtime tt_runtime m ${CMAKE_DL_LIBS})
tensortune_test(measure measure tt_test_faulty tt_test_shell)
tensortune_test(db db tt_db tt_test_shell)
tensortune_test(tuner tuner tt_tuner tt_test_faulty tt_test_shell)
tensortune_test(cli tuner/cli tt_test_shell tt_ops PkgConfig::SQLITE)
tensortune_test(export codegen/export tt_export tt_db tt_test_shell)
tensortune_test(layout layout tt_test_shell)

# The runtime's tests inject faults under it, and load and unload a copy of it.
get_target_property(runtime_sources tt_runtime SOURCES)
add_library(tt_runtime_module MODULE ${runtime_sources})
target_link_libraries(tt_runtime_module PRIVATE tt_options Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(test_runtime tt_runtime_module)
target_compile_definitions(test_runtime PRIVATE RUNTIME_MODULE="$<TARGET_FILE:tt_runtime_module>")
target_link_options(test_runtime PRIVATE "LINKER:--wrap=aligned_alloc,--wrap=pthread_create")
if(TENSORTUNE_SANITIZE STREQUAL "thread")
  target_sources(test_runtime PRIVATE runtime/tsan/main.c)
  target_compile_definitions(test_runtime PRIVATE THREAD_SANITIZER)
  add_custom_target(races) # all that runs under ThreadSanitizer
  add_dependencies(races test_runtime tune tt_mock_cuda)
endif()

add_dependencies(test_db tune)
add_dependencies(test_cli tune)
add_dependencies(test_export tune)
add_dependencies(test_layout tune)

# Any folder may register its own programs, or add to those above, in a CMakeLists.txt.
tensortune_add_folders("*/CMakeLists.txt;*/*/CMakeLists.txt;*/*/*/CMakeLists.txt")
