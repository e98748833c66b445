"""Structs, LLVM, compiling and the compile cache. Nothing here knows of radio."""
