#include "measure/process.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/integer.h"
#include "measure/wire.h"

/* Time to end its own children, and short enough to leave Ctrl-C prompt. */
enum { GRACE_MILLISECONDS = 200 };

/* Returns 0 or an errno value. */
static int spawn(pid_t *id, const char *const *command, int socket)
{
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
    int failure = posix_spawnp(id, command[0], &actions, &attributes, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

bool process_start(struct process *process, const char *const *command, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(error, ERROR_FAILED, "can't make a socket for %s: %s", command[0], strerror(errno));
    pid_t id;
    int failure = spawn(&id, command, ends[1]);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        return error_set(error, ERROR_FAILED, "can't run %s: %s", command[0], strerror(failure));
    }
    *process = (struct process){id, ends[0]};
    return true;
}

int process_stop(struct process *process)
{
    int status = 0;
    if (!process->id)
        return status;
    shutdown(process->socket, SHUT_WR);
    wire_hung_up(process->socket, GRACE_MILLISECONDS);
    kill(-process->id, SIGKILL);
    while (waitpid(process->id, &status, 0) < 0 && errno == EINTR)
        continue;
    close(process->socket);
    *process = (struct process){0};
    return status;
}

void process_describe_signal(int number, char *text, size_t size)
{
    static const struct {
        int number;
        const char *name;
    } names[] = {{SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"},   {SIGILL, "SIGILL"},   {SIGFPE, "SIGFPE"},
                 {SIGTRAP, "SIGTRAP"}, {SIGABRT, "SIGABRT"}, {SIGTERM, "SIGTERM"}, {SIGKILL, "SIGKILL"}};
    snprintf(text, size, "signal %d", number);
    for (int i = 0; i < COUNT_OF(names); i++)
        if (names[i].number == number)
            snprintf(text, size, "%s", names[i].name);
}

void process_describe_end(int wait_status, char *text, size_t size)
{
    if (WIFSIGNALED(wait_status))
        process_describe_signal(WTERMSIG(wait_status), text, size);
    else
        snprintf(text, size, "exit status %d", WEXITSTATUS(wait_status));
}
