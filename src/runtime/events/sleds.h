/* Lets XRay's API listen to sleds as they are hit. The listener may be in a program's libfluoro.a
 * while a preloaded libfluoro.so has patched the sleds, so this is an exported interface. Safe in a
 * signal handler. */
#pragma once

#include "format/sled.h"

struct sled_report {
	enum sled_kind kind;
	uint32_t function;      /* counts from 1 in its object; 0 for an event */
	uintptr_t address;      /* inside the sled or at its end */
	uintptr_t arguments[3]; /* of the event, or the function's first */
};

/* Runs with no vector register saved. Returns whether the sled is to be recorded too. */
typedef bool sled_listener(const struct sled_report *report);

/* Events and argument entries always reach the listener; other sleds are sure to only with
 * `to_every_sled`. Returns whether this copy of the runtime has a recording. Programs find this
 * in libfluoro.so by name, so a change to this file needs a new name. */
__attribute__((visibility("default"))) bool fluoro_listen_v1(sled_listener *listener,
							     bool to_every_sled);
