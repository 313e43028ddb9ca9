/* Finds the edges in a picture.
 *
 *     edges photo.ppm edges.pgm     reads a binary PPM, and writes a PGM that is a pixel smaller on each side
 *     edges                         draws a small picture, and prints its edges as text
 */
#include <stdio.h>
#include <stdlib.h>

#include "kernels.h"

enum { LARGEST_SIDE = 1 << 15 };

struct picture {
    int64_t height, width;
    uint8_t *bytes;
};

static _Noreturn void fail(const char *subject, const char *problem)
{
    fprintf(stderr, "edges: %s: %s\n", subject, problem);
    exit(1);
}

static void *allocate(int64_t count, size_t size)
{
    void *memory = calloc((size_t)count, size);
    if (!memory)
        fail("calloc", "out of memory");
    return memory;
}

static void check(const char *kernel, int status)
{
    if (status != TENSORTUNE_OK)
        fail(kernel, tensortune_status_text(status));
}

static struct picture find_edges(struct picture colour)
{
    static const float luma[3] = {0.299F, 0.587F, 0.114F};
    struct picture edges = {colour.height - 2, colour.width - 2, NULL};
    int64_t pixels = edges.height * edges.width;
    float *grey = allocate(colour.height * colour.width, sizeof *grey), *strength = allocate(pixels, sizeof *strength);
    edges.bytes = allocate(pixels, 1);

    check("to_grey", to_grey(colour.bytes, luma, grey, colour.height, colour.width));
    check("sobel", sobel(grey, strength, colour.height, colour.width));
    check("to_bytes", to_bytes(strength, edges.bytes, pixels));

    free(grey);
    free(strength);
    return edges;
}

/* Skips blanks and comments, and takes the character after the number. */
static int64_t read_number(FILE *file)
{
    if (feof(file) || ferror(file))
        return 0;
    int next = getc(file);
    for (bool in_comment = false; next != EOF && (in_comment || next <= ' ' || next == '#'); next = getc(file))
        in_comment = next == '#' || (in_comment && next != '\n');
    int64_t number = 0;
    for (; next >= '0' && next <= '9' && number <= LARGEST_SIDE; next = getc(file))
        number = number * 10 + (next - '0');
    return number;
}

static struct picture read_ppm(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        fail(path, "can't be opened");
    char magic[2];
    if (fread(magic, 1, 2, file) != 2 || magic[0] != 'P' || magic[1] != '6')
        fail(path, "not a binary PPM");
    int64_t width = read_number(file), height = read_number(file);
    if (read_number(file) != 255 || width < 3 || height < 3 || width > LARGEST_SIDE || height > LARGEST_SIDE)
        fail(path, "needs 8 bits a colour, and sides of 3 to 32768 pixels");
    struct picture picture = {height, width, allocate(height * width, 3)};
    if (fread(picture.bytes, 3, (size_t)(height * width), file) != (size_t)(height * width))
        fail(path, "ends too soon");
    fclose(file);
    return picture;
}

static void write_pgm(const char *path, struct picture picture)
{
    size_t pixels = (size_t)(picture.height * picture.width);
    FILE *file = fopen(path, "wb");
    if (!file || fprintf(file, "P5\n%d %d\n255\n", (int)picture.width, (int)picture.height) < 0
        || fwrite(picture.bytes, 1, pixels, file) != pixels || fclose(file) != 0)
        fail(path, "can't be written");
}

/* A green disc and a red box. */
static struct picture draw_shapes(void)
{
    struct picture picture = {19, 67, allocate(19 * 67, 3)};
    for (int y = 0; y < picture.height; y++) {
        for (int x = 0; x < picture.width; x++) {
            uint8_t *pixel = &picture.bytes[(y * picture.width + x) * 3];
            pixel[0] = x > 39 && x < 61 && y > 3 && y < 15 ? 255 : 0;
            pixel[1] = (x - 18) * (x - 18) + 4 * (y - 9) * (y - 9) < 170 ? 255 : 0;
        }
    }
    return picture;
}

static void print_as_text(struct picture picture)
{
    for (int64_t i = 0; i < picture.height * picture.width; i++)
        printf("%c%s", ".:+#"[picture.bytes[i] / 64], (i + 1) % picture.width ? "" : "\n");
}

int main(int argument_count, char **arguments)
{
    if (argument_count != 1 && argument_count != 3)
        fail("usage", "edges [IN.ppm OUT.pgm]");
    struct picture colour = argument_count == 3 ? read_ppm(arguments[1]) : draw_shapes();
    struct picture edges = find_edges(colour);
    if (argument_count == 3)
        write_pgm(arguments[2], edges);
    else
        print_as_text(edges);
    free(colour.bytes);
    free(edges.bytes);
    return 0;
}
