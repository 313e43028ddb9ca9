/* A child process, with one socket as its standard input and output.
 *
 * It has a process group of its own, so Ctrl-C at the terminal reaches only its parent, who decides what follows. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"

/* A zeroed struct is no process. */
struct process {
    pid_t id;
    int socket;
};

/* `command` ends in NULL, and its program is sought on the PATH. */
bool process_start(struct process *process, const char *const *command, struct error *error);

/* Hangs up, kills it if that does not end it soon, and returns its wait status. */
int process_stop(struct process *process);

/* "exit status 1", "SIGSEGV" */
void process_describe_end(int wait_status, char *text, size_t size);
void process_describe_signal(int number, char *text, size_t size);
