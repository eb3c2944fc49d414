import pytest
from hypothesis import given
from hypothesis import strategies as st

from baseline.support.shell import command_line, escape_name, split_command, unescape_name


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\cases\a.json", r"C:\cases\a.json"),
        ("add float32 axes=0,1", '"add float32 axes=0,1"'),
        ("a&b", '"a&b"'),
        ("it's", '"it\'s"'),
        ("", '""'),
        ("my cases\\", '"my cases\\\\"'),
        ('node "my file.js"', '"node ""my file.js"""'),
    ],
)
def test_windows_gets_double_quotes(word, quoted):
    assert command_line([word], windows=True) == quoted


@given(st.text("a \t\n\xa0\\tx41\"%$`!'\u201c\U000e0001\0"), st.booleans())
def test_an_escaped_name_is_plain_and_leads_back(name, windows):
    escaped = escape_name(name, windows=windows)
    assert escaped.isprintable()
    assert not (windows and set(escaped) & set('"%$`!\u201c'))
    assert name in (escaped, unescape_name(escaped))


def test_a_windows_path_keeps_its_backslashes():
    text = r"""C:\node\node.exe "C:\my files\a.js" 'D:\b c' #1"""
    assert split_command(text, windows=True) == [r"C:\node\node.exe", r"C:\my files\a.js", r"D:\b c", "#1"]
    assert split_command(r"a\ b #1", windows=False) == ["a b", "#1"]
