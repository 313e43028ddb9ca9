#include "measure/relocation.h"

#include <elf.h>
#include <string.h>

#include "base/integer.h"

enum basis {
    ABSOLUTE,
    RELATIVE,      /* to the place */
    PAGE_RELATIVE, /* from the place's 4 KB page to the target's */
    PAGE_OFFSET,   /* within the target's page */
};

/* A value, less its `scale` low bits, goes into `bits` bits from `position` of a little-endian word. */
static const struct form {
    int machine;
    uint32_t type;
    enum basis basis;
    int scale, bits, position;
    bool split; /* adr and adrp keep the two low bits apart, at bit 29 */
} forms[] = {
    {EM_X86_64, R_X86_64_64, ABSOLUTE, 0, 64, 0, false},
    {EM_X86_64, R_X86_64_PC64, RELATIVE, 0, 64, 0, false},
    {EM_X86_64, R_X86_64_PC32, RELATIVE, 0, 32, 0, false},
    {EM_X86_64, R_X86_64_PLT32, RELATIVE, 0, 32, 0, false},
    {EM_AARCH64, R_AARCH64_ABS64, ABSOLUTE, 0, 64, 0, false},
    {EM_AARCH64, R_AARCH64_PREL64, RELATIVE, 0, 64, 0, false},
    {EM_AARCH64, R_AARCH64_PREL32, RELATIVE, 0, 32, 0, false},
    {EM_AARCH64, R_AARCH64_CALL26, RELATIVE, 2, 26, 0, false},
    {EM_AARCH64, R_AARCH64_JUMP26, RELATIVE, 2, 26, 0, false},
    {EM_AARCH64, R_AARCH64_CONDBR19, RELATIVE, 2, 19, 5, false},
    {EM_AARCH64, R_AARCH64_LD_PREL_LO19, RELATIVE, 2, 19, 5, false},
    {EM_AARCH64, R_AARCH64_ADR_PREL_LO21, RELATIVE, 0, 21, 5, true},
    {EM_AARCH64, R_AARCH64_ADR_PREL_PG_HI21, PAGE_RELATIVE, 12, 21, 5, true},
    {EM_AARCH64, R_AARCH64_ADD_ABS_LO12_NC, PAGE_OFFSET, 0, 12, 10, false},
    {EM_AARCH64, R_AARCH64_LDST8_ABS_LO12_NC, PAGE_OFFSET, 0, 12, 10, false},
    {EM_AARCH64, R_AARCH64_LDST16_ABS_LO12_NC, PAGE_OFFSET, 1, 12, 10, false},
    {EM_AARCH64, R_AARCH64_LDST32_ABS_LO12_NC, PAGE_OFFSET, 2, 12, 10, false},
    {EM_AARCH64, R_AARCH64_LDST64_ABS_LO12_NC, PAGE_OFFSET, 3, 12, 10, false},
    {EM_AARCH64, R_AARCH64_LDST128_ABS_LO12_NC, PAGE_OFFSET, 4, 12, 10, false},
};

static int64_t value_of(struct relocation relocation, enum basis basis)
{
    const uint64_t within_page = 0xfff;
    switch (basis) {
    case RELATIVE: return (int64_t)(relocation.target - relocation.place);
    case PAGE_RELATIVE: return (int64_t)((relocation.target & ~within_page) - (relocation.place & ~within_page));
    case PAGE_OFFSET: return (int64_t)(relocation.target & within_page);
    default: return (int64_t)relocation.target;
    }
}

static bool fits(const struct form *form, int64_t value)
{
    if (value % (INT64_C(1) << form->scale) != 0)
        return false;
    if (form->bits == 64 || form->basis == PAGE_OFFSET)
        return true;
    int64_t limit = INT64_C(1) << (form->scale + form->bits - 1);
    return value >= -limit && value < limit;
}

static uint64_t insert(uint64_t word, uint64_t field, int bits, int position)
{
    uint64_t mask = UINT64_MAX >> (64 - bits) << position;
    return (word & ~mask) | (field << position & mask);
}

bool relocation_apply(struct relocation relocation, unsigned char *bytes, size_t room, struct error *error)
{
    const struct form *form = NULL;
    for (int i = 0; i < COUNT_OF(forms); i++)
        if (forms[i].machine == relocation.machine && forms[i].type == relocation.type)
            form = &forms[i];
    if (!form)
        return error_set(error, ERROR_FAILED,
                         "the object has a relocation of type %u; it must be position-independent, and have no table "
                         "of global offsets",
                         relocation.type);
    size_t width = form->bits == 64 ? 8 : 4;
    int64_t value = value_of(relocation, form->basis);
    if (room < width || !fits(form, value))
        return error_set(error, ERROR_FAILED, "the object is damaged: a relocation is out of range");

    uint64_t word = 0, field = (uint64_t)value >> form->scale;
    memcpy(&word, bytes, width);
    if (form->split)
        word = insert(insert(word, field, 2, 29), field >> 2, form->bits - 2, form->position);
    else
        word = insert(word, field, form->bits, form->position);
    memcpy(bytes, &word, width);
    return true;
}
