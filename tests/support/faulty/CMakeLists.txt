# The kernels are loaded as generated ones are, so they may call nothing: no sanitizer, and no C library.
add_library(tt_faulty_kernels OBJECT kernels.c)
add_library(tt_faulty_caller OBJECT caller.c)
foreach(object tt_faulty_kernels tt_faulty_caller)
  target_link_libraries(${object} PRIVATE tt_options)
  target_compile_options(${object} PRIVATE -fPIC -fvisibility=hidden -ffreestanding -fno-stack-protector -fno-lto)
endforeach()
set_source_files_properties(kernels.c caller.c PROPERTIES COMPILE_OPTIONS "-O2;-g0;-fno-sanitize=all")

add_library(tt_test_faulty STATIC faulty.c)
target_link_libraries(tt_test_faulty PUBLIC tt_measure)
target_compile_definitions(tt_test_faulty PRIVATE KERNELS_OBJECT="$<TARGET_OBJECTS:tt_faulty_kernels>"
                           CALLER_OBJECT="$<TARGET_OBJECTS:tt_faulty_caller>")
add_dependencies(tt_test_faulty tt_faulty_kernels tt_faulty_caller tune-worker)
