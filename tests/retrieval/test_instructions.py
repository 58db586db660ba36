from chatcore.retrieval.gather import INSTRUCTIONS_TOKENS


def test_agents_md_is_whole_up_to_its_limit_and_visibly_cut_past_it(shop, ask_shop):
    line, tokens_a_line = "Be brief.\n", 5
    for lines, is_cut in [(-5, False), (1, True)]:
        shop.write({"AGENTS.md": line * (INSTRUCTIONS_TOKENS // tokens_a_line + lines)})
        sent = ask_shop("explain the session cookie").snippets[-1]
        assert (sent.path, sent.is_cut) == ("AGENTS.md", is_cut)
        assert sent.tokens <= INSTRUCTIONS_TOKENS
