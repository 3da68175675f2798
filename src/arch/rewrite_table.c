/* The list of the CPUs whose code can be patched without sleds. */
#include "arch/rewrite.h"

static const struct rewrite_ops *const rewriters[] = { &rewrite_x86_64, &rewrite_aarch64 };

const struct rewrite_ops *rewrite_for(const struct arch_ops *arch)
{
	for (size_t i = 0; i < COUNT_OF(rewriters); i++)
		if (rewriters[i]->arch == arch)
			return rewriters[i];
	return NULL;
}
