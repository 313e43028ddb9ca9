/* Python's tokens. Line ends inside brackets, comments and indentation are skipped. */
#pragma once

#include "ops/parse/value.h"

enum token_kind { TOKEN_END, TOKEN_NEWLINE, TOKEN_NAME, TOKEN_LITERAL, TOKEN_SYMBOL };

struct token {
    enum token_kind kind;
    int offset, length;
    struct value literal; /* a number, a string, True, False, None or ... */
};

struct lexer {
    struct builder *builder;
    const char *source;
    int offset, open_brackets;
};

bool token_next(struct lexer *lexer, struct token *token);

/* Whether `text` could be a variable's name. */
bool token_is_name(const char *text);

/* Why the Python keyword or symbol of `length` bytes is outside the language, or NULL if it is none of those. */
const char *token_refusal(const char *text, int length);

/* Adds to the error's message the line of `source` that has `offset`, and a caret under it. */
void token_point_at(struct error *error, const char *source, int offset);
