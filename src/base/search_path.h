/* Finds a program as a shell would. */
#pragma once

/* The first executable file of that name in PATH, for the caller to free; or NULL. */
char *search_path(const char *name);
