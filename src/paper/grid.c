#include "paper/grid.h"

#include <math.h>

#include "paper/type.h"

#define TEXT_SIZE 8.0
#define SMALLEST_SIZE 5.5
#define GUTTER_EMS 1.3
#define LEAST_TEXT_EMS 15.0 /* below which the type shrinks instead */
#define PADDING 3.0

enum { MOST_COLUMNS = 12, MOST_LINES = 8 };

struct grid {
    const struct paper_block *table;
    size_t columns;
    double size, gutter;
    double widths[MOST_COLUMNS]; /* 0 for one that is left out */
};

static struct sheet_style style_of(const struct grid *grid, size_t row) {
    return (struct sheet_style){grid->size, SHEET_INK, row == 0};
}

static const char *cell_at(const struct grid *grid, size_t row, size_t column) {
    return grid->table->cells.at[row * grid->columns + column];
}

/* The widths of the used columns and their gutters, with no column of text wider than `limit`. */
static double total_width(const struct grid *grid, double limit) {
    double total = -grid->gutter;
    for (size_t column = 0; column < grid->columns; column++) {
        const double width = grid->widths[column];
        total +=
            width > 0 ? grid->gutter + (grid->table->columns[column] == 'l' ? fmin(width, limit) : width) : 0;
    }
    return total;
}

static void measure(struct sheet *sheet, struct grid *grid, double size) {
    grid->size = size;
    grid->gutter = GUTTER_EMS * size;
    for (size_t column = 0; column < grid->columns; column++) {
        const bool is_used = paper_column_is_used(grid->table, column);
        grid->widths[column] = 0;
        for (size_t row = 0; is_used && row < grid->table->cells.count / grid->columns; row++) {
            grid->widths[column] = fmax(grid->widths[column],
                                        type_width(sheet, style_of(grid, row), cell_at(grid, row, column)));
        }
    }
}

static void fit(struct sheet *sheet, struct grid *grid) {
    measure(sheet, grid, TEXT_SIZE);
    const double needed = total_width(grid, LEAST_TEXT_EMS * TEXT_SIZE);
    if (needed > SHEET_SPAN) {
        measure(sheet, grid, fmax(TEXT_SIZE * SHEET_SPAN / needed, SMALLEST_SIZE));
    }
    int limit = (int)SHEET_SPAN;
    while (limit > 2 * TEXT_SIZE && total_width(grid, limit) > SHEET_SPAN) {
        limit--;
    }
    const double total = total_width(grid, limit), squeeze = fmin(1, SHEET_SPAN / total);
    int gutters = -1;
    for (size_t column = 0; column < grid->columns; column++) {
        const double width = grid->widths[column];
        gutters += width > 0;
        grid->widths[column] = squeeze * (grid->table->columns[column] == 'l' ? fmin(width, limit) : width);
    }
    grid->gutter = squeeze * grid->gutter + (gutters > 0 ? fmax(SHEET_SPAN - total, 0) / gutters : 0);
}

static double row_height(struct sheet *sheet, const struct grid *grid, size_t row) {
    int most = 1;
    for (size_t column = 0; column < grid->columns; column++) {
        if (grid->widths[column] > 0 && grid->table->columns[column] == 'l') {
            const int lines = type_line_count(sheet, style_of(grid, row), grid->widths[column], MOST_LINES,
                                              cell_at(grid, row, column));
            most = lines > most ? lines : most;
        }
    }
    return most * type_leading(style_of(grid, row)) + 2 * PADDING;
}

static void rule(struct sheet *sheet, double thickness, enum sheet_colour colour) {
    sheet_line(sheet, SHEET_LEFT, sheet->y, SHEET_RIGHT, sheet->y, thickness, colour);
}

static void draw_row(struct sheet *sheet, const struct grid *grid, size_t row) {
    double x = SHEET_LEFT;
    for (size_t column = 0; column < grid->columns; column++) {
        const double width = grid->widths[column];
        const char *text = cell_at(grid, row, column);
        struct sheet_style style = style_of(grid, row);
        if (width > 0 && grid->table->columns[column] == 'l') {
            type_lines(sheet, style, x, sheet->y + PADDING, width, MOST_LINES, text);
        } else if (width > 0) {
            style.colour = strstr(text, " est.") != NULL ? SHEET_ESTIMATED : style.colour;
            type_line(sheet, style, x + width, sheet->y + PADDING + style.size, TYPE_END, width, text);
        }
        x += width > 0 ? width + grid->gutter : 0;
    }
    sheet->y += row_height(sheet, grid, row);
}

void paper_draw_table(struct sheet *sheet, const struct paper_block *table) {
    struct grid grid = {.table = table, .columns = strlen(table->columns)};
    const size_t rows = table->cells.count / grid.columns;
    fit(sheet, &grid);
    for (size_t row = 1; row < rows; row++) {
        const double height = row_height(sheet, &grid, row) + (row == 1 ? row_height(sheet, &grid, 0) : 0);
        if (sheet_make_room(sheet, height) || row == 1) {
            rule(sheet, 0.8, SHEET_INK);
            draw_row(sheet, &grid, 0);
            rule(sheet, 0.4, SHEET_INK);
        }
        draw_row(sheet, &grid, row);
        rule(sheet, row + 1 < rows ? 0.3 : 0.8, row + 1 < rows ? SHEET_RULE : SHEET_INK);
    }
    sheet->y += 3 * PADDING;
}
