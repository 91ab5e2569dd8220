/* The subcommands of streamd-bake. Each parses its own options with flags, finds its full name in
 * argv[0], and returns the exit status. */
#ifndef STREAMD_BAKE_COMMANDS_H
#define STREAMD_BAKE_COMMANDS_H

typedef struct bake_command {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv);
} bake_command_t;

int bake_animation(int argc, char **argv);
int bake_terrain(int argc, char **argv);

#endif
