// What the views share with main.js.

export const app = {
  /** @type {Caller | undefined} */
  caller: undefined,
  /** How much of each long text or list the reader has asked for, until the route changes. @type {Map<string, number>} */
  shown: new Map(),
  /** Called when the reader has changed something. @type {(() => void)[]} */
  afterActions: [],
  /** Draws what is loaded. */
  draw: () => {},
  /** Loads anew, and draws. */
  refresh: async () => {},
};
