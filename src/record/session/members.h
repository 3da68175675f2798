/* A member is a process that has the arena mapped. What a process writes there, such as its pid or
 * the path of a library, is only a claim: the recorder may be root, and the process anyone's. This
 * asks the kernel who the members are and what they have open. It also finds a member in another
 * pid namespace, which knows itself by another id. */
#pragma once

#include "base/map.h"
#include "record/session/arena_server.h"
#include "record/session/proc.h"

bool member_is(const struct arena_server *server, pid_t pid);

/* Opens the file that a REQUEST_OBJECT is about. Returns its descriptor, or -1. `path` is set, for
 * the caller to free, to where that file is from here. `pids` remembers who asked, by process
 * number, since a search takes time. */
int member_open_object(const struct arena_server *server, struct map *pids,
		       const struct arena_request *request, char **path, struct error *err);
