#include "runtime/cpu.h"

#if defined(__x86_64__)

#include <cpuid.h>
#include <string.h>

/* The words of CPUID that levels depend on, and the registers that the operating system saves. */
enum { BASIC_ECX, EXTENDED_ECX, LEAF7_EBX, LEAF7_ECX, SAVED_STATE, FEATURE_WORDS };
enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe0 };

/* What each level from 2 up adds, as the x86-64 psABI defines the first three. */
static const uint32_t level_features[][FEATURE_WORDS] = {
    {[BASIC_ECX] = bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B,
     [EXTENDED_ECX] = bit_LAHF_LM},
    {[BASIC_ECX] = bit_AVX | bit_FMA | bit_F16C | bit_MOVBE,
     [EXTENDED_ECX] = bit_LZCNT,
     [LEAF7_EBX] = bit_AVX2 | bit_BMI | bit_BMI2,
     [SAVED_STATE] = SAVES_YMM},
    {[LEAF7_EBX] = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL, [SAVED_STATE] = SAVES_ZMM},
    {[LEAF7_ECX] = bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI},
};

static void read_features(uint32_t words[FEATURE_WORDS])
{
    uint32_t unused;
    __get_cpuid(1, &unused, &unused, &words[BASIC_ECX], &unused);
    __get_cpuid(0x80000001, &unused, &unused, &words[EXTENDED_ECX], &unused);
    __get_cpuid_count(7, 0, &unused, &words[LEAF7_EBX], &words[LEAF7_ECX], &unused);
    if (words[BASIC_ECX] & bit_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(words[SAVED_STATE]), "=d"(unused) : "c"(0));
}

int tensortune_cpu_level(void)
{
    uint32_t words[FEATURE_WORDS] = {0};
    read_features(words);
    int level = 1;
    for (size_t row = 0; row < sizeof level_features / sizeof level_features[0]; row++, level++)
        for (int word = 0; word < FEATURE_WORDS; word++)
            if (level_features[row][word] & ~words[word])
                return level;
    return level;
}

enum tensortune_vendor cpu_vendor(void)
{
    uint32_t unused, name = 0;
    __get_cpuid(0, &unused, &name, &unused, &unused);
    return name == signature_AMD_ebx ? TENSORTUNE_AMD : TENSORTUNE_OTHER_VENDOR;
}

bool cpu_is_model(const char *model)
{
    uint32_t name[13] = {0};
    for (uint32_t part = 0, *words = name; part < 3; part++, words += 4)
        __get_cpuid(0x80000002 + part, &words[0], &words[1], &words[2], &words[3]);
    return *model && strstr((const char *)name, model); /* it is padded with spaces */
}

#else

bool cpu_is_model(const char *model)
{
    (void)model;
    return false;
}

int tensortune_cpu_level(void)
{
    return 1;
}

enum tensortune_vendor cpu_vendor(void)
{
    return TENSORTUNE_OTHER_VENDOR;
}

#endif
