/* The recorder's fast way into the packer. Most stretches of slots hold only entries, exits and
 * tail calls on one stack. For those, vector code works out all moves, times and hashes at once,
 * which leaves a few instructions for each event to look up its code. The result is packer_add's,
 * to the byte. The runtime cannot use this, since it must leave the vector registers alone. */
#pragma once

#include "format/pack.h"

/* Like packer_add. */
uint32_t vector_pack(struct packer *packer, const struct slot *slots, uint32_t count);
