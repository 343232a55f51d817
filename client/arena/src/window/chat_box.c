/* Edits a line of UTF-8 at its end. */
#include "chat_box.h"

#include "palette.h"

#include <string.h>

static void append(arena_say *line, const char *text) {
    size_t length = strlen(line->text);
    tw_copy_text(line->text + length, sizeof line->text - length, text);
}

static void erase_last_character(arena_say *line) {
    size_t length = strlen(line->text);
    while (length > 0 && font_continues(line->text[--length])) continue;
    line->text[length] = '\0';
}

bool chat_box_handle(chat_box *self, const SDL_Event *event, tw_client *client) {
    SDL_Keycode key = event->type == SDL_KEYDOWN ? event->key.keysym.sym : SDLK_UNKNOWN;
    bool enter = (key == SDLK_RETURN || key == SDLK_KP_ENTER) && !event->key.repeat;
    if (!self->open) {
        self->open = enter;
        return enter;
    }

    if (event->type == SDL_TEXTINPUT) append(&self->line, event->text.text);
    if (key == SDLK_BACKSPACE) erase_last_character(&self->line);
    if (enter && self->line.text[0]) tw_client_send(client, ARENA_SAY, &self->line, NULL);
    if (enter || key == SDLK_ESCAPE) *self = (chat_box){0};
    return event->type == SDL_TEXTINPUT || event->type == SDL_KEYDOWN;
}

void chat_box_draw(const chat_box *self, ui_canvas *canvas, float top) {
    if (!self->open) return;

    box field = {16, top, fmaxf(420, text_width(canvas, FONT_NORMAL, self->line.text) + 80), 26};
    draw_box(canvas, field, PANEL);

    tw_vec2 at = {field.x + 9, field.y + field.height / 2 - 1};
    at.x += draw_text(canvas, at, (text_style){FONT_NORMAL, SELF, 0}, "Say: ");
    at.x += draw_text(canvas, at, (text_style){FONT_NORMAL, TEXT, 0}, "%s", self->line.text);
    draw_box(canvas, (box){at.x + 1, field.y + 5, 2, field.height - 10}, SELF);
}
