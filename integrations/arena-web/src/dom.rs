//! The elements of `index.html`, by their ids.

use wasm_bindgen::prelude::*;
use web_sys::{Event, EventTarget, HtmlElement, HtmlInputElement, Storage, Window};

pub(crate) fn window() -> Window {
    web_sys::window().expect("this runs in a page")
}

pub(crate) fn element<T: JsCast>(id: &str) -> T {
    let found = window().document().and_then(|page| page.get_element_by_id(id));
    found.and_then(|it| it.dyn_into().ok()).unwrap_or_else(|| panic!("the page lacks #{id}"))
}

pub(crate) fn input(id: &str) -> HtmlInputElement {
    element(id)
}

/// As text and never as markup, since it may come from another player.
pub(crate) fn set_text(id: &str, text: &str) {
    let element: HtmlElement = element(id);
    // Writing the same again would undo a selection, and have a screen reader repeat it.
    if element.text_content().as_deref() != Some(text) {
        element.set_text_content(Some(text));
    }
}

pub(crate) fn show(id: &str, is_shown: bool) {
    element::<HtmlElement>(id).set_hidden(!is_shown);
}

/// It lasts as long as the tab, unless the browser forbids it.
pub(crate) fn tab_storage() -> Option<Storage> {
    window().session_storage().ok().flatten()
}

pub(crate) fn listen(target: &EventTarget, kind: &str, handler: impl FnMut(Event) + 'static) {
    let handler = Closure::<dyn FnMut(Event)>::new(handler).into_js_value();
    target.add_event_listener_with_callback(kind, handler.unchecked_ref()).unwrap_throw();
}

/// Calls `handler` before each picture, of which a hidden tab has none.
pub(crate) fn each_frame(mut handler: impl FnMut() + 'static) {
    let next = Closure::once_into_js(move || {
        handler();
        each_frame(handler);
    });
    window().request_animation_frame(next.unchecked_ref()).unwrap_throw();
}
