/* Asks the recorder for a file that this process has not opened, and prints the answer.
 * Usage: forged PATH PID FD, where PID and FD say who is claimed to have it open; 0 is this one. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/arena.h"

int main(int count, char **arguments)
{
	const char *variable = getenv(ARENA_VARIABLE);
	struct stat file;
	if (count != 4 || !variable || stat(arguments[1], &file))
		return 2;
	struct arena *arena = shmat(atoi(variable), NULL, 0);
	struct request_claim claim = request_claim(arena);
	struct arena_request *request = claim.request;
	int pid = atoi(arguments[2]);
	request->kind = REQUEST_OBJECT;
	request->inode = file.st_ino;
	request->function_count = 1;
	request->pid = (uint32_t)(pid ? pid : getpid());
	request->fd = (uint32_t)(pid ? atoi(arguments[3]) : open(arguments[1], O_PATH));
	snprintf(request->text, sizeof request->text, "%s", arguments[1]);
	request_move(claim, REQUEST_WRITING, REQUEST_ASKED);
	while (request_is(claim, REQUEST_ASKED))
		usleep(1000);
	puts(request->answer ? "opened" : "refused");
	return 0;
}
