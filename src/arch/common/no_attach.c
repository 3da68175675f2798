/* For a port that has no attach.c. */
#include "arch/attach.h"

const struct attach_ops attach_port = { 0 };
