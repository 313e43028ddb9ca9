/* tune-worker: checks and times kernels for `tune`, which starts it. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "measure/worker/server.h"

static const char USAGE[] = "usage: tune-worker [--help | --version]\n\n"
                            "Checks and times kernels for tune, which starts it and talks to it through its standard\n"
                            "input and output. There is no need to run it yourself.\n";

int main(int count, char **arguments)
{
    if (count == 2 && strcmp(arguments[1], "--version") == 0) {
        puts("tune-worker " TENSORTUNE_VERSION);
        return 0;
    }
    if (count == 2 && strcmp(arguments[1], "--help") == 0) {
        fputs(USAGE, stdout);
        return 0;
    }
    if (count > 1 || isatty(STDIN_FILENO)) {
        fputs(USAGE, stderr);
        return ERROR_INPUT;
    }
    struct error error;
    if (server_run(&error))
        return 0;
    fprintf(stderr, "tune-worker: %s\n", error.message);
    return (int)error.kind;
}
