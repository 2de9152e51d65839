from tests.support.teams import calling


def answer(request):
    if "tools" in request and len(request["messages"]) == 2:
        return calling((request["tools"][0]["function"]["name"], {"item": "carrot"}))
    if "tools" in request:
        return f"Solution: {'Carrots keep well.' if len(request['messages']) == 4 else 'Simmer it all.'}\nNext request."
    return None
