# LLVM 19, through its C API. Linked statically and hidden, since OpenCL drivers load LLVMs of their own.
find_program(GYRE_LLVM_CONFIG NAMES llvm-config-19 REQUIRED)
function(ask_llvm variable)
  execute_process(COMMAND ${GYRE_LLVM_CONFIG} ${ARGN}
    OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer)
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

ask_llvm(llvm_headers --includedir)
target_include_directories(gyre_core SYSTEM PRIVATE ${llvm_headers})
# The CPU device's threads outlive any class loader, so their code must stay mapped.
target_link_options(gyre_core INTERFACE LINKER:-z,nodelete)

if(GYRE_SHARED_LLVM)
  ask_llvm(llvm_libraries --link-shared --libfiles)
  target_link_libraries(gyre_core PUBLIC ${llvm_libraries})
else()
  ask_llvm(llvm_libraries --link-static --libfiles passes x86codegen nvptxcodegen aarch64codegen riscvcodegen)
  target_link_libraries(gyre_core PUBLIC ${llvm_libraries} -l:libz.a -l:libzstd.a -l:libstdc++.a m)
  target_link_options(gyre_core INTERFACE -static-libgcc LINKER:--gc-sections LINKER:--exclude-libs,ALL
    LINKER:--wrap=__cxa_atexit LINKER:--undefined=__wrap___cxa_atexit)
endif()

# gcc finds only an unversioned ld.lld, which Debian keeps in LLVM's own folder.
find_program(GYRE_LLD_PROGRAM ld.lld-19 REQUIRED)
file(REAL_PATH ${GYRE_LLD_PROGRAM} lld_path)
cmake_path(GET lld_path PARENT_PATH lld_folder)
set(GYRE_LLD -fuse-ld=lld -B${lld_folder})
