#define PROLOGUE(name)

#include "arch/common/assembly.inc"

/* What the ABI wants at the bottom of each frame. */
#define LINKAGE TARGET_LINKAGE_SIZE
#define FRAME_SIZE (LINKAGE + REGISTERS_SIZE)
#define SAVED(number) LINKAGE + REGISTER(number)
