//! Expressions that are made from the grammar, and so mostly parse.

use proptest::{prelude::*, sample::select};
use serde_json::json;

use super::*;

const SECRET: &str = "hunter2";
const NAMES: [&str; 3] = ["it", "secret", "x"];

/// Forms, separated by semicolons, in which `X` and `Y` stand for expressions. These make text from text.
const TEXTS: &str = "X + Y;X.replace(Y, X);X.replace('h', Y, 1);X.replace('', Y, -1);X.replace(X, Y, 0);[X, Y].join();\
    [X, Y].join(X);X.split(Y).join('é');X.split('').map(x, x + Y).join();base64.encode(bytes(X));strings.quote(X);\
    X.substring(1);X.upperAscii();X.trim();X.reverse();'%s %s'.format([X, Y]);[X].map(list, list + list)[0];\
    (X < Y ? X : Y);{X: Y}[X];[?optional.of(X), Y][0];it.?other.orValue(X);[[]].map(y, X)[0];string(size(X))";
const OTHERS: &str = "X - Y;X * Y;X / Y;X % Y;-X;!X;X == Y;X in Y;X && Y;X || Y;X[Y];X[?Y];X.a;X.?a;has(X.a);[X, Y];\
    {X: Y};{?X: Y};T{a: X};int(X);uint(X);double(X);string(X);bytes(X);type(X);dyn(X);X.charAt(Y);X.indexOf('', Y);\
    X.lastIndexOf(X, Y);X.substring(Y);X.substring(Y, Y);X.split('', Y);X.replace(X, X, Y);X.join(Y);X.format([Y]);\
    X.matches(Y);X.merge(Y);X.contains(Y);X.or(Y);X.value();base64.decode(X);X.map(x, Y);X.map(x, Y, X);\
    X.filter(x, Y);X.all(x, Y);X.exists(x, Y);X.exists_one(x, Y);X.optMap(x, Y);(X);X)(Y;X Y";
const WORDS: &str = r#"secret;x;it.text;'';'h';'é日';")";'\''"#;
const ODDITIES: &str = "it;it.list;it.map;it.none;0;1;-1;2u;1.5;1e308;9223372036854775807;-9223372036854775808;null;\
    true;[];{};b'\\xff';'%.3e';'%d%x';'(a*)*';r'\\';'''a'b''';optional.none();int;.x;@result";

fn grammar(leaves: &[&'static str], forms: &[&'static str]) -> impl Strategy<Value = String> + use<> {
    let pieces = |lists: &[&'static str]| select(lists.iter().flat_map(|it| it.split(';')).collect::<Vec<_>>());
    let forms = pieces(forms);
    pieces(leaves).prop_map(String::from).prop_recursive(4, 16, 2, move |below| {
        (forms.clone(), below.clone(), below).prop_map(|(form, x, y)| form.replace('X', &x).replace('Y', &y))
    })
}

fn scope() -> Scope {
    let mut scope = Scope::default();
    scope.set("it", &json!({"text": "a h b", "list": ["a", 1, [null]], "map": {"a": {"a": 1}, "b": SECRET}}));
    scope.set("secret", &SECRET.into());
    scope.set("x", &"y".into());
    scope
}

proptest! {
    #![proptest_config(fairlead_fuzz::seeded(1000))]

    #[test]
    fn any_expression_gives_the_same_each_time_and_no_message_has_a_value_in_it(
        source in grammar(&[WORDS, ODDITIES], &[TEXTS, OTHERS]),
    ) {
        let run = || {
            let template = Template::parse_trusted("field", &format!("$({source})"), &NAMES)?;
            template.value(&scope()).map_err(|it| it.error)
        };
        let outcome = run();
        prop_assert!(!outcome.as_ref().is_err_and(|it| it.message.contains(SECRET)));
        prop_assert_eq!(outcome, run());
    }

    #[test]
    fn a_text_is_what_the_library_alone_makes_of_it_and_is_within_its_cost(source in grammar(&[WORDS], &[TEXTS])) {
        let Ok(template) = Template::parse_trusted("field", &format!("$({source})"), &NAMES) else { return Ok(()) };
        let (scope, tree) = (scope(), PrattParser::new().enable_optional_syntax(true).parse(&source).unwrap());
        let text = template.text(&scope).ok();
        prop_assert_eq!(text.clone().map(Value::from), scope.0.resolve(&tree).ok());
        if let Ok(cost) = Cost::of(&tree, &mut NAMES.map(|name| (name, SECRET.len() + 1)).into(), 0) {
            prop_assert!(text.unwrap_or_default().len() <= cost, "{cost}");
        }
    }
}
