/* Keeps masks in the form that comparisons give them, on targets without mask registers.
 *
 * There, LLVM holds <8 x i1> as <8 x i16> between basic blocks, and does logic on <16 x i1> as <16 x i8>. A mask from
 * comparing floats would be packed and unpacked again and again. So, after optimisation:
 *
 * - a mask crosses blocks as integers of the width that was compared, and is a mask again (`< 0`) where it is used;
 * - logic on the masks of vectors wider than a register is done a register at a time. */
#pragma once

#include "codegen/llvm/translate.h"

void masks_fit_registers(struct translation *translation);
