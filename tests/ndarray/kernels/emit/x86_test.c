/* Encodings, as GNU objdump reads them. The tests are skipped where it cannot be run. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ndarray/kernels/emit/emit.h"
#include "ndarray/kernels/emit/x86.h"
#include "tests/support/test.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static uint8_t bytes[1 << 16];
static char text[1 << 18], expected[1 << 18];

/* Appends the instruction of a line that has one, with single spaces. */
static size_t take_line(size_t length, const char *line) {
    const char *start = strstr(line, ":\t");
    start = start ? start + 2 : "";
    for (const char *at = strncmp(start, "{evex} ", 7) == 0 ? start + 7 : start; *at; at++) {
        if (*at != ' ' || (at[1] != ' ' && at[1] != '\n'))
            text[length++] = *at;
    }
    text[length] = 0;
    return length;
}

static bool disassemble(size_t size) {
    char path[] = "/tmp/tarry-code-XXXXXX", line[256];
    const int file = mkstemp(path);
    ASSERT(file >= 0 && write(file, bytes, size) == (ssize_t)size && close(file) == 0);
    (void)snprintf(line, sizeof line,
                   "objdump -D -b binary -m i386:x86-64 -M intel --no-show-raw-insn %s 2>/dev/null",
                   path);
    FILE *output = popen(line, "r"); /* NOLINT(cert-env33-c) */
    ASSERT(output);
    for (size_t length = 0; fgets(line, sizeof line, output);)
        length = take_line(length, line);
    const bool has_run = pclose(output) == 0;
    ASSERT_EQ(unlink(path), 0);
    if (!has_run)
        (void)fputs("x86_test: skipped, for lack of an objdump that knows x86-64\n", stderr);
    return has_run;
}

#define EXPECT(...) (void)sprintf(strchr(expected, 0), __VA_ARGS__)

static void compare(const tarry__assembly *code) {
    if (!disassemble(code->size))
        return;
    size_t line = 0;
    for (size_t i = 0; text[i] || expected[i]; i++) {
        ASSERT_MSG(text[i] == expected[i], "%.60s\nis not\n%.60s", text + line, expected + line);
        line = text[i] == '\n' ? i + 1 : line;
    }
}

static const char *const names[] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
                                    "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};

static void expect_address(tarry__x86_operand address) {
    EXPECT("[%s", names[address.number]);
    if (address.scale)
        EXPECT("+rcx*%d", address.scale);
    if (address.offset || address.number % 8 == 5)
        EXPECT("+0x%x", address.offset);
    EXPECT("]\n");
}

TEST_LOOP(vector_operands_are_encoded_in_every_place, 2) {
    tarry__assembly code = {bytes, sizeof bytes, .is_evex = _i};
    const unsigned count = _i ? 32 : 16, size = _i ? 64 : 32;
    const unsigned vaddpd = TARRY__PREFIX_66 | TARRY__MAP_0F | TARRY__EVEX_W | 0x58;
    const char kind = _i ? 'z' : 'y';
    for (unsigned i = 0; i < count * count; i++) {
        const unsigned a = i % count, b = i / count, c = (a + 3 * b) % count, mask = _i ? b % 8 : 0;
        const tarry__x86_operand address =
            tarry__x86_memory(b % 16, (1U << a % 5) / 2, (size_t)(a % 3) * 64);
        for (int from_memory = 0; from_memory < 2; from_memory++) {
            tarry__x86_vector(
                &code, (tarry__x86_instruction){vaddpd, size, a, b,
                                                from_memory ? address : tarry__x86_register(c),
                                                mask, mask > 3});
            EXPECT("vaddpd %cmm%u", kind, a);
            if (mask)
                EXPECT("{k%u}%s", mask, mask > 3 ? "{z}" : "");
            EXPECT(",%cmm%u,", kind, b);
            if (from_memory) {
                EXPECT("%cMMWORD PTR ", kind - 'a' + 'A');
                expect_address(address);
            } else {
                EXPECT("%cmm%u\n", kind, c);
            }
        }
    }
    compare(&code);
}

TEST(integer_operands_and_jumps_are_encoded) {
    tarry__assembly code = {bytes, sizeof bytes, .size = 0};
    for (unsigned i = 0; i < 256; i++) {
        const unsigned a = i % 16, b = i / 16;
        const tarry__x86_operand address = tarry__x86_memory(b, a % 2 * 8, (size_t)(a % 3) * 1000);
        tarry__x86_integer(&code, 0x0fab, a, tarry__x86_register(b));
        tarry__x86_stack(&code, 0x50, a);
        tarry__x86_aim(&code, tarry__x86_jump(&code, 2), (size_t)i * 100);
        tarry__x86_integer(&code, 0x8b, a, address);
        EXPECT("bts %s,%s\npush %s\njb 0x%x\nmov %s,QWORD PTR ", names[b], names[a], names[a],
               i * 100, names[a]);
        expect_address(address);
    }
    compare(&code);
}

static uint8_t add_term(tarry__formula *formula, tarry__term_kind kind, tarry_dtype dtype,
                        tarry__function function, uint8_t first, uint8_t second) {
    formula->terms[formula->count] =
        (tarry__term){kind, dtype, function, kind == TARRY__TERM_APPLY ? 2 : 1, {first, second}};
    return (uint8_t)formula->count++;
}

/* Passes a value through several functions, and then through memory of each dtype. */
static void write_varied_formula(tarry__formula *formula) {
    static const tarry__function functions[] = {
        TARRY__FN_ADD,     TARRY__FN_SUBTRACT, TARRY__FN_DIVIDE,
        TARRY__FN_SQRT,    TARRY__FN_FLOOR,    TARRY__FN_MAXIMUM,
        TARRY__FN_MINIMUM, TARRY__FN_NEGATIVE, TARRY__FN_COPYSIGN};
    const tarry_dtype real = formula->lane_bytes == 4 ? TARRY_F32 : TARRY_F64;
    uint8_t value = add_term(formula, TARRY__TERM_SPLAT, real, 0, 0, 0);
    for (tarry_dtype dtype = TARRY_BOOL; dtype <= TARRY_F64; dtype++) {
        if (!(tarry__lanes_to_hold(dtype) & formula->lane_bytes))
            continue;
        uint8_t other = add_term(formula, TARRY__TERM_LOAD, dtype, 0, 0, 0);
        other = add_term(formula, TARRY__TERM_CAST, real, 0, other, 0);
        value = add_term(formula, TARRY__TERM_APPLY, real, TARRY__FN_MULTIPLY, value, other);
        other = add_term(formula, TARRY__TERM_CAST, dtype, 0, value, 0);
        add_term(formula, TARRY__TERM_STORE, dtype, 0, other, 0);
    }
    for (size_t i = 0; i < COUNT(functions); i++)
        value = add_term(formula, TARRY__TERM_APPLY, real, functions[i], value, 0);
    add_term(formula, TARRY__TERM_STORE, real, 0, value, 0);
}

static bool has_word(const char *words, const char *word) {
    const size_t length = strlen(word);
    for (const char *at = words; (at = strstr(at, word)); at++) {
        if ((at == words || at[-1] == ' ' || at[-1] == '\n') && strchr(" \n", at[length]))
            return true;
    }
    return false;
}

#define NARROW                                                                                     \
    "vaddps vsubps vmulps vdivps vsqrtps vmaxps vminps vandps vandnps vorps vxorps vcmpneqps "     \
    "vcmpunordps vcvtph2ps vcvtps2ph vpslld vpsrld vpaddd vpmovzxbd vpmovzxwd vpbroadcastd "
#define WIDE                                                                                       \
    "vaddpd vsubpd vmulpd vdivpd vsqrtpd vmaxpd vminpd vandpd vandnpd vorpd vxorpd vcmpneqpd "     \
    "vcmpunordpd vcvtps2pd vcvtpd2ps vpmovzxbq vmovupd "
#define AVX2 "vblendvps vextracti128 vpackusdw vpackuswb vpextrb vmovd vpbroadcastb vpbroadcastd "
#define AVX512 "bts sub kmovw "

/* So there is nothing that objdump cannot read, no fused multiply-add, and no other extension. */
TEST_LOOP(a_loop_has_just_the_instructions_that_it_should, 4) {
    static const char *const particular[] = {
        NARROW AVX2 "vroundps vpextrw vpbroadcastw", WIDE AVX2 "vroundpd",
        NARROW AVX512 "vrndscaleps vblendmps vpmovm2d vpmovdb vpmovdw vmovdqu16",
        WIDE AVX512 "vrndscalepd vblendmpd vpmovm2q vpmovqb"};
    EXPECT(
        "endbr64 push pop mov movabs add and or xor cmp jb jae je jne vmovups vmovq vpbroadcastq "
        "vzeroupper ret %s",
        particular[_i]);
    tarry__formula formula = {_i / 2 ? 64 : 32, _i % 2 ? 8 : 4, .count = 0};
    write_varied_formula(&formula);
    const size_t size = tarry__emit(&formula, bytes, sizeof bytes);
    ASSERT(size > 0);
    ASSERT_EQ(tarry__emit(&formula, bytes + sizeof bytes - (size - 1), size - 1), 0);
    if (!disassemble(size))
        return;
    ASSERT(strncmp(text, "endbr64\n", 8) == 0);
    char word[32], *rest = NULL;
    for (const char *line = text; sscanf(line, "%31s", word) == 1; line = strchr(line, '\n') + 1)
        ASSERT_MSG(has_word(expected, word) || has_word("nop xchg", word), "%.60s", line);
    for (char *next = expected; (next = strtok_r(next, " ", &rest)); next = NULL)
        ASSERT_MSG(has_word(text, next), "there is no %s", next);
}
